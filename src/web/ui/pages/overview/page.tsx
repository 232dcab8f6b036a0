import { PageHeader } from '../../components/layout.tsx';

export const OverviewPage = () => <PageHeader title="Overview" />;
