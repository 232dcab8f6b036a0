import { PageHeader } from '../../components/layout.tsx';

export const RunPage = ({ id }: { id: string }) => <PageHeader title={id} />;
