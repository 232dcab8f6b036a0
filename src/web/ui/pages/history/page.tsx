import { PageHeader } from '../../components/layout.tsx';

export const HistoryPage = () => <PageHeader title="History" />;
