import { PageHeader } from '../../components/layout.tsx';

export const ConsolePage = () => <PageHeader title="Console" />;
